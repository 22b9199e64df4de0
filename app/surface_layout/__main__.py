from surface_layout.cli import main

main(prog_name="surface-layout")
