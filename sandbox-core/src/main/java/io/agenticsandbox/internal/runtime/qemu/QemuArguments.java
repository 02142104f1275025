package io.agenticsandbox.internal.runtime.qemu;

import io.agenticsandbox.internal.runtime.vm.VmPlan;
import io.agenticsandbox.internal.runtime.vm.VmmProcess;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** QEMU's command line. Files are named relative to the monitor's folder. */
final class QemuArguments {
    /** With a thread for each processor, one can run code that another has just patched, and the kernel panics. */
    private static final String EMULATION = "tcg,thread=single,tb-size=256";

    private QemuArguments() {}

    static List<String> of(VmPlan plan, boolean kvm, boolean arm, Optional<String> gpu) {
        String processor = kvm ? "host" : arm ? "cortex-a72" : "Nehalem";
        List<String> words = new ArrayList<>(List.of(
                "-nodefaults",
                "-no-user-config",
                "-no-reboot",
                "-display",
                "none",
                "-serial",
                "stdio",
                "-sandbox",
                "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
                "-machine",
                arm ? "virt,gic-version=max" : "q35,sata=off,smbus=off",
                "-accel",
                kvm ? "kvm" : EMULATION,
                "-cpu",
                processor,
                "-smp",
                Integer.toString(plan.config().vcpu()),
                "-m",
                (plan.config().memoryBytes() >> 20) + "M",
                "-qmp",
                "unix:" + QemuVm.CONTROL + ",server=on,wait=off",
                "-chardev",
                "socket,id=agent,server=on,wait=off,path=" + QemuVm.CHANNEL,
                "-device",
                "virtio-serial-pci,max_ports=2",
                "-device",
                "virtserialport,chardev=agent",
                "-device",
                "virtio-balloon-pci,free-page-reporting=on"));
        words.addAll(drive("root.ext4,readonly=on"));
        words.addAll(drive(VmmProcess.DISK + ",discard=unmap"));
        plan.drives()
                .forEach((name, data) ->
                        words.addAll(drive(name + (data.writable() ? ",discard=unmap" : ",readonly=on"))));
        gpu.ifPresent(address -> words.addAll(List.of("-device", "vfio-pci,host=" + address)));
        words.addAll(
                plan.source() instanceof VmPlan.Restore
                        ? List.of("-incoming", "unix:" + QemuVm.INCOMING)
                        : List.of(
                                "-kernel",
                                "kernel",
                                "-initrd",
                                "initramfs",
                                "-append",
                                "console=" + (arm ? "ttyAMA0 " : "ttyS0 ") + VmPlan.Boot.ARGUMENTS));
        return words;
    }

    /** A write survives a guest crash once the host has it, and a host crash once the guest has synced. */
    private static List<String> drive(String file) {
        return List.of(
                "-drive",
                "if=virtio,format=raw,cache=writeback,file.locking=off,throttling.bps-total=" + VmPlan.BYTES_A_SECOND
                        + ",throttling.iops-total=" + VmPlan.OPERATIONS_A_SECOND + ",file=" + file);
    }
}
