from alignd.cli.main import main

main()
