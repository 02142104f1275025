/** Any S3 client inside a sandbox, against one bucket and prefix. */
@NullMarked
package io.agenticsandbox.internal.gateway.bridge.s3;

import org.jspecify.annotations.NullMarked;
