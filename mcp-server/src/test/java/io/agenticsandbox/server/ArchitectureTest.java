package io.agenticsandbox.server;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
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
    void onlyTheHostKnowsTheRuntimes() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..internal.host", "..internal.runtime.*")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..internal.runtime.*")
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
