/**
 * The user's project in a sandbox. Project copies it in, and the Checkout that results knows what each side has changed
 * since. The host compares and writes plain bytes: it never runs git, and never unpacks an archive of the guest's.
 */
@NullMarked
package io.agenticsandbox.internal.storage.workspace;

import org.jspecify.annotations.NullMarked;
