#!/usr/bin/env python3
from councilsite.cli import main

if __name__ == "__main__":
    main()
