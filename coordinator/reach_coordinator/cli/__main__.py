from reach_coordinator.cli import main

main()
