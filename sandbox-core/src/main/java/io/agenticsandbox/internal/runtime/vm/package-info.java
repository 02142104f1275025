/**
 * Code that the VM runtimes share: disks, templates, snapshots and the monitor's process. Start at VmRuntime. A
 * Hypervisor supplies the rest.
 */
@NullMarked
package io.agenticsandbox.internal.runtime.vm;

import org.jspecify.annotations.NullMarked;
