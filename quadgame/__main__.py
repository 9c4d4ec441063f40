import sys

from quadgame.cli.main import main

sys.exit(main())
