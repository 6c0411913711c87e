"""The APIs that CLIs speak, each translated to and from chat completions."""
