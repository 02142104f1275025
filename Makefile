.PHONY: package install uninstall
.PHONY: demo test test-slow test-all test-kubernetes test-qemu test-firecracker test-hosts soak quick lint format

# Drives the server through a real MCP client.
demo:
	@build-support/install-packages demo
	@bin/agentic-sandbox demo

# Lint, unit tests, every feature on bubblewrap, the contract on docker, and smoke tests on qemu and Kubernetes.
test:
	@build-support/install-packages test
	@build-support/with-docker build-support/check fast

# The tests that `make test` leaves out.
test-slow:
	@build-support/install-packages test
	@build-support/with-docker build-support/check slow

# Both.
test-all:
	@build-support/install-packages test
	@build-support/with-docker build-support/check all

# All tests that need a cluster, which it starts.
test-kubernetes:
	@build-support/install-packages test
	@build-support/with-docker build-support/test-kubernetes

# All runtime tests on qemu, which is too slow for `make test-all` where it emulates.
test-qemu:
	@build-support/install-packages test
	@build-support/with-docker build-support/test-qemu

# The same on real Firecracker binaries, in an emulated host where there is no usable KVM.
test-firecracker:
	@build-support/install-packages firecracker
	@build-support/test-firecracker "$(FIRECRACKER_DIR)"

# systemd, cgroup v2 and AppArmor, on an emulated Ubuntu. It needs root.
test-hosts:
	@build-support/install-packages test
	@build-support/test-hosts

# 100,000 sandbox lifetimes under faults. It needs root.
soak:
	@build-support/install-packages test
	@build-support/soak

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

# The archives, the jar, the SDK's wheel and server.json, in dist/.
package:
	@build-support/package dist

PREFIX ?= /usr/local

install:
	@build-support/install "$(DESTDIR)" "$(PREFIX)"

uninstall:
	@build-support/install --remove "$(DESTDIR)" "$(PREFIX)"
