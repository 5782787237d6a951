from cdrl_harness.cli import main

main()
