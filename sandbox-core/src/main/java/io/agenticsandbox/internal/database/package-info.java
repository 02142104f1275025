/** Stores the data that outlasts a server, in one SQLite file that all servers on a state folder share. */
@NullMarked
package io.agenticsandbox.internal.database;

import org.jspecify.annotations.NullMarked;
