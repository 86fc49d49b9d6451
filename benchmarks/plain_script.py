"""The baseline: the published method as a plain script on NumPy, pyflwdir and scikit-learn."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyflwdir
import rasterio
from scipy import ndimage
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler


def compute_factors(z, cell_size, transform):
    area = pyflwdir.from_dem(z, transform=transform).upstream_area("m2").astype(np.float32)
    south, east = np.gradient(z, cell_size)
    (yy, xy), xx = np.gradient(south, cell_size), np.gradient(east, cell_size, axis=1)
    slope_tangent = np.maximum(np.hypot(east, south), 1e-3)
    profile = -(xx * east**2 + 2 * xy * east * south + yy * south**2) / slope_tangent**2
    shifts = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1)]
    streams = area >= 1e6
    yield from (z, np.arctan(slope_tangent), -xx - yy, profile, -xx - yy - profile)
    yield np.sqrt(sum((np.roll(z, shift, (0, 1)) - z) ** 2 for shift in shifts))
    yield np.gradient(east / slope_tangent, axis=1) + np.gradient(south / slope_tangent, axis=0)
    yield from (np.log(area / cell_size / slope_tangent), area / cell_size * slope_tangent)
    yield ndimage.distance_transform_edt(~streams, cell_size)
    yield ndimage.uniform_filter(streams.astype(np.float32), 19)
    sector = np.rint(np.arctan2(-east, south) * 4 / np.pi) % 8
    yield from (sector == k for k in range(8))


def main(dem, points, output_directory):
    with rasterio.open(dem) as file:
        z, profile, table = file.read(1), file.profile, pd.read_csv(points)
        cells = np.ravel_multi_index(
            rasterio.transform.rowcol(file.transform, table.x, table.y), z.shape
        )
    stack = np.empty((z.size, 19), np.float32)
    for column, values in enumerate(
        compute_factors(z, profile["transform"].a, profile["transform"])
    ):
        stack[:, column] = values.ravel()
    stack = StandardScaler(copy=False).fit(stack[cells]).transform(stack)
    x, x_test, y, y_test = train_test_split(
        stack[cells], table.label, test_size=0.3, random_state=0
    )
    models = {
        "logistic": LogisticRegression(l1_ratio=1, solver="newton-cd-gram"),
        "forest": RandomForestClassifier(500, n_jobs=-1, random_state=0),
    }
    for name, model in models.items():
        model.fit(x, y)
        importance = abs(model.coef_[0]) if name == "logistic" else model.feature_importances_
        subsets = [importance >= threshold for threshold in np.linspace(0, importance.max(), 20)]
        selected = max(
            subsets,
            key=lambda selected: cross_val_score(clone(model), x[:, selected], y, cv=10).mean(),
        )
        model.fit(x[:, selected], y)
        chunk_scores = [
            model.predict_proba(chunk[:, selected])[:, 1] for chunk in np.array_split(stack, 50)
        ]
        scores = np.concatenate(chunk_scores).astype(np.float32).reshape(z.shape)
        classes = (
            np.digitize(scores, np.quantile(scores, [0.2, 0.4, 0.6, 0.8])).astype(np.uint8) + 1
        )
        for suffix, values in (("score", scores), ("classes", classes)):
            options = profile | {"dtype": values.dtype, "nodata": None, "compress": "deflate"}
            with rasterio.open(
                Path(output_directory, f"{name}_{suffix}.tif"), "w", **options
            ) as file:
                file.write(values, 1)
        Path(output_directory, f"{name}.auc").write_text(
            str(roc_auc_score(y_test, model.predict_proba(x_test[:, selected])[:, 1]))
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
