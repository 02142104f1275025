/** QEMU: full virtual machines, with KVM where it is usable and emulation otherwise. */
@NullMarked
package io.agenticsandbox.internal.runtime.qemu;

import org.jspecify.annotations.NullMarked;
