"""An install: wheels laid over real folders, the packages in them, and facts about their files."""
