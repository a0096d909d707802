package dev.yonder.systemtest;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.Location;
import dev.yonder.systemtest.fixture.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The rules between modules, checked on the jars that are shipped. */
class ArchitectureTest {
  private static JavaClasses classes;

  @BeforeAll
  static void readTheJars() throws IOException {
    try (Stream<Path> jars = Files.list(Checkout.ROOT.resolve("build/jars/yonder"))) {
      classes =
          new ClassFileImporter()
              .importLocations(jars.map(jar -> Location.of(jar.toUri())).toList());
    }
  }

  @Test
  void servicesMeetOnlyInTheProtocol() {
    layeredArchitecture()
        .consideringOnlyDependenciesInAnyPackage("dev.yonder..")
        .layer("protocol")
        .definedBy("dev.yonder.protocol..")
        .layer("base")
        .definedBy("dev.yonder.service..")
        .layer("gateway")
        .definedBy("dev.yonder.gateway..")
        .layer("journal")
        .definedBy("dev.yonder.journal..")
        .layer("node")
        .definedBy("dev.yonder.node..")
        .layer("pool")
        .definedBy("dev.yonder.mps..")
        .layer("worker")
        .definedBy("dev.yonder.worker..")
        .layer("simulator")
        .definedBy("dev.yonder.simulator..")
        .layer("sdk")
        .definedBy("dev.yonder.sdk..")
        .layer("cli")
        .definedBy("dev.yonder.cli..")
        .whereLayer("protocol")
        .mayNotAccessAnyLayer()
        .whereLayer("base")
        .mayNotAccessAnyLayer()
        .whereLayer("base")
        .mayOnlyBeAccessedByLayers("gateway", "journal", "node")
        .whereLayer("simulator")
        .mayNotAccessAnyLayer()
        .whereLayer("gateway")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("journal")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("node")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("worker")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("cli")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("pool")
        .mayOnlyBeAccessedByLayers("node")
        .whereLayer("sdk")
        .mayOnlyBeAccessedByLayers("cli")
        .check(classes);
  }

  @Test
  void whatMustStartQuicklyDoesWithoutSpring() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "dev.yonder.worker..",
            "dev.yonder.simulator..",
            "dev.yonder.protocol..",
            "dev.yonder.cli..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.springframework..")
        .check(classes);
  }
}
