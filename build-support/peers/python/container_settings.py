"""How llm-sandbox's containers start and stop soonest."""

import docker


def settings_for(image: str) -> dict[str, object]:
    # Fails if this engine lacks the image, which llm-sandbox would otherwise pull.
    docker.from_env().images.get(image)
    return {
        "network_mode": "none",
        # The image has no command of its own.
        "command": ["sleep", "infinity"],
        # A first process ignores SIGTERM, and Docker then waits ten seconds.
        "stop_signal": "SIGKILL",
        # A session's setup upgrades pip, which would retry for seconds without a network.
        "environment": {"PIP_NO_INDEX": "1"},
    }
