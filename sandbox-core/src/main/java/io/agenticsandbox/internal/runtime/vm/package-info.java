/**
 * What the runtimes with a kernel of their own share: disks, templates, snapshots and the monitor's process. Start at
 * VmRuntime. A Hypervisor supplies the rest.
 */
@NullMarked
package io.agenticsandbox.internal.runtime.vm;

import org.jspecify.annotations.NullMarked;
