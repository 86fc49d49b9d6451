"""Print the plugin's translatable strings as a Qt Linguist (.ts) file."""

import ast
from collections.abc import Iterator
from xml.etree import ElementTree

from package import ROOT, describe_workflows


def extract_strings() -> Iterator[str]:
    for path in sorted((ROOT / "qgis_plugin").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(func=ast.Name(id="tr"), args=[ast.Constant(value=str(text))]):
                    yield text
    for workflow in describe_workflows():
        for item in (workflow, *workflow["options"]):
            yield from (item["title"], item["help"])


if __name__ == "__main__":
    root = ElementTree.Element("TS", version="2.1")
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = "Spate"
    for source in dict.fromkeys(extract_strings()):
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = source
        ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    print(ElementTree.tostring(root, "us-ascii").decode())
