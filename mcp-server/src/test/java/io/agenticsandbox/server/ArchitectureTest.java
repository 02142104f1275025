package io.agenticsandbox.server;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final String INTERNAL = "io.agenticsandbox.internal.";
    /** From the top down. */
    private static final List<String> LAYERS = List.of(
            "bootstrap",
            "service",
            "lifecycle",
            "build",
            "storage",
            "gateway",
            "events",
            "database",
            "runtime",
            "image",
            "agent",
            "policy",
            "os");

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.agenticsandbox");

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void theServerUsesOnlyThePublicPackage() {
        noClasses()
                .that()
                .resideInAPackage("io.agenticsandbox.server..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "io.agenticsandbox.internal..", "io.agenticsandbox.guest..", "com.github.dockerjava..")
                .check(PRODUCT);
    }

    @Test
    void eachLayerUsesOnlyThoseBelowIt() {
        assertThat(PRODUCT)
                .filteredOn(type -> type.getPackageName().startsWith(INTERNAL))
                .map(type -> type.getPackageName().substring(INTERNAL.length()).replaceFirst("\\..*", ""))
                .isSubsetOf(LAYERS);
        for (int index = 1; index < LAYERS.size(); index++) {
            noClasses()
                    .that()
                    .resideInAPackage(INTERNAL + LAYERS.get(index) + "..")
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(LAYERS.subList(0, index).stream()
                            .map(above -> INTERNAL + above + "..")
                            .toArray(String[]::new))
                    .check(PRODUCT);
        }
    }

    @Test
    void onlyTheControllerCommitsAStatus() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..lifecycle.store")
                .and()
                .haveNameNotMatching(".*\\.SandboxController(\\$.*)?")
                .should()
                .accessTargetWhere(describe(
                        "commits or builds a change",
                        access -> (access.getTargetOwner().getSimpleName().endsWith("SandboxStore")
                                        && access.getName().equals("commit"))
                                || (access.getTargetOwner().getName().endsWith("SandboxStore$Change")
                                        && access.getName().equals("<init>"))))
                .check(PRODUCT);
        noClasses()
                .that()
                .resideOutsideOfPackage("..lifecycle.model")
                .should()
                .callConstructorWhere(describe(
                        "makes a status",
                        call -> call.getTargetOwner().getSimpleName().equals("SandboxStatus")))
                .check(PRODUCT);
    }

    @Test
    void theLifecycleReadsNoSystemClock() {
        Set<String> clocks = Set.of(
                "Instant.now",
                "System.nanoTime",
                "System.currentTimeMillis",
                "Thread.sleep",
                "InstantSource.system",
                "Clock.systemUTC",
                "Scheduler.system");
        noClasses()
                .that()
                .resideInAPackage(INTERNAL + "lifecycle..")
                .should()
                .accessTargetWhere(describe(
                        "reads the system's clock",
                        access -> clocks.contains(access.getTargetOwner().getSimpleName() + "." + access.getName())))
                .check(PRODUCT);
    }

    @Test
    void theLifecycleHasSqlOnlyInItsStore() {
        Set<String> statements = Set.of("query", "column", "number", "update", "transaction");
        noClasses()
                .that()
                .resideInAnyPackage(INTERNAL + "lifecycle..", INTERNAL + "service..")
                .and()
                .resideOutsideOfPackage("..lifecycle.store")
                .should()
                .accessTargetWhere(describe(
                        "runs SQL",
                        access -> access.getTargetOwner().getSimpleName().equals("Database")
                                && statements.contains(access.getName())))
                .check(PRODUCT);
    }

    @Test
    void onlyBootstrapKnowsTheRuntimes() {
        String[] runtimes = Stream.of("bubblewrap", "docker", "firecracker", "kubernetes", "qemu", "vm")
                .map(name -> INTERNAL + "runtime." + name)
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideOutsideOfPackages(runtimes)
                .and()
                .resideOutsideOfPackage(INTERNAL + "bootstrap")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(runtimes)
                .check(PRODUCT);
    }

    /** Data binding is slow to load, and a client waits for the handshake. */
    @Test
    void theHandshakeUsesNoDataBinding() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..schema",
                        "..server.stdio",
                        "..server.mcp",
                        "..server.tools",
                        "..server.web",
                        "..server.config")
                .and()
                .haveNameNotMatching(".*\\.ModernEra(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("com.fasterxml.jackson.databind..", "..server.rest")
                .check(PRODUCT);
    }

    @Test
    void reactorStaysAtTheSdksEdge() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..server.mcp")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("reactor..")
                .check(PRODUCT);
    }
}
