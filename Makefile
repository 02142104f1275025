.PHONY: demo test quick lint format

# Drives the server through a real MCP client.
demo:
	@build-support/install-packages demo
	@bin/agentic-sandbox demo

# Every check, on every runtime.
test:
	@build-support/install-packages test
	@build-support/with-docker build-support/check-all

# Unit tests only, without Error Prone.
quick:
	@build-support/install-packages quick
	@build-support/maven -Dquick test

lint:
	@build-support/install-packages lint
	@build-support/lint

format:
	@build-support/install-packages format
	@build-support/format
