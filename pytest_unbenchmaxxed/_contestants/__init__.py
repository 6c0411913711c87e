"""Who answers tasks: chat models, controls and coding agents."""
