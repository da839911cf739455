from agentroom.cli.main import main

raise SystemExit(main())
