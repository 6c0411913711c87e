"""Task packs: folders of tasks that people wrote, each with a check of its own."""
