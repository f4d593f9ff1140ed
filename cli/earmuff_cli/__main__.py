from earmuff_cli.main import main

main(prog_name="earmuff")
