import sys

from escore_plugins.cli.main import main

sys.exit(main())
