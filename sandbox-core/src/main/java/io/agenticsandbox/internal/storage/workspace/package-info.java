/**
 * The user's project in a sandbox. Project copies it in, and the Checkout that results knows what each side has changed
 * since. The host compares and writes plain bytes, and never unpacks an archive of the guest's. It runs git only in the
 * user's own repository, to read settings and to exchange commits.
 */
@NullMarked
package io.agenticsandbox.internal.storage.workspace;

import org.jspecify.annotations.NullMarked;
