from spate.cli.main import main

main(prog_name="spate")
