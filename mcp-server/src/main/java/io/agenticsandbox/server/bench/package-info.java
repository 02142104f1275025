/** Benchmarks. Each takes turns with its baseline in one run and checks every answer, so its ratio travels. */
@NullMarked
package io.agenticsandbox.server.bench;

import org.jspecify.annotations.NullMarked;
