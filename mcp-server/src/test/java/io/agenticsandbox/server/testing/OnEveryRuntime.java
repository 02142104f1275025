package io.agenticsandbox.server.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A test that takes a runtime's name. `make test` runs it on bubblewrap. The slow suite and the targets of the other
 * runtimes select it by its tag.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Tag(OnEveryRuntime.TAG)
@ParameterizedTest(allowZeroInvocations = true)
@MethodSource("io.agenticsandbox.server.testing.Runtimes#forTest(org.junit.jupiter.api.TestInfo)")
public @interface OnEveryRuntime {
    String TAG = "every-runtime";
}
