/**
 * Isolated machines for running untrusted code. This is the library's only public package.
 *
 * <pre>{@code
 * try (Sandboxes sandboxes = Sandboxes.open(Settings.defaults());
 *         Session session = sandboxes.session();
 *         Sandbox sandbox = session.acquire(Target.SESSION)) {
 *     RunResult answer = sandbox.run(Work.code(Language.PYTHON, "6 * 7"));
 * }
 * }</pre>
 *
 * <p>Calls block, suit virtual threads, and are cancelled by interrupting the thread. Later releases may add methods
 * to the interfaces and components to the result records, so implement neither and construct neither.
 */
@NullMarked
package io.agenticsandbox;

import org.jspecify.annotations.NullMarked;
