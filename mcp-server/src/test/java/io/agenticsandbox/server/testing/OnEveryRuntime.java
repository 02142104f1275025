package io.agenticsandbox.server.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A test that takes a runtime's name. `make test-firecracker` picks these by their tag. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Tag(OnEveryRuntime.TAG)
@ParameterizedTest
@MethodSource("io.agenticsandbox.server.testing.Runtimes#names")
public @interface OnEveryRuntime {
    String TAG = "every-runtime";
}
