from routerd.cli.routerd import main

main(prog_name="routerd")
