package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.Administration;
import io.agenticsandbox.internal.database.Database;
import java.time.Instant;
import java.util.Collection;
import java.util.List;

/** The table of each tenant's usage by the hour. */
public record UsageStore(Database database) {
    private static final long SECONDS_PER_HOUR = 3600;

    /** The hour counts from 1970. */
    public record Row(
            long hour,
            String tenant,
            double cpuSeconds,
            double memoryByteSeconds,
            double diskByteSeconds,
            long egressBytes) {
        public Row plus(Row other) {
            return new Row(
                    hour,
                    tenant,
                    cpuSeconds + other.cpuSeconds,
                    memoryByteSeconds + other.memoryByteSeconds,
                    diskByteSeconds + other.diskByteSeconds,
                    egressBytes + other.egressBytes);
        }
    }

    public record DiskTotal(String tenant, long bytes) {}

    public static long hourOf(Instant time) {
        return Math.floorDiv(time.getEpochSecond(), SECONDS_PER_HOUR);
    }

    /** Adds to what is stored. */
    public void add(Collection<Row> rows) {
        database.transaction(() -> {
            rows.forEach(row -> database.update(
                    """
        INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            cpu_seconds = cpu_seconds + excluded.cpu_seconds,
            memory_byte_seconds = memory_byte_seconds + excluded.memory_byte_seconds,
            disk_byte_seconds = disk_byte_seconds + excluded.disk_byte_seconds,
            egress_bytes = egress_bytes + excluded.egress_bytes""",
                    row.hour(),
                    row.tenant(),
                    row.cpuSeconds(),
                    row.memoryByteSeconds(),
                    row.diskByteSeconds(),
                    row.egressBytes()));
            return true;
        });
    }

    public List<Administration.HourlyUsage> since(Instant time) {
        return database
                .query(Row.class, "SELECT * FROM usage WHERE hour >= ? ORDER BY hour, tenant", hourOf(time))
                .stream()
                .map(row -> new Administration.HourlyUsage(
                        Instant.ofEpochSecond(row.hour() * SECONDS_PER_HOUR),
                        row.tenant(),
                        row.cpuSeconds(),
                        row.memoryByteSeconds(),
                        row.diskByteSeconds(),
                        row.egressBytes()))
                .toList();
    }

    /** Of stored sandboxes and volumes. */
    public List<DiskTotal> diskTotals() {
        return database.query(DiskTotal.class, """
        SELECT tenant, sum(bytes) AS bytes
        FROM (SELECT tenant, disk AS bytes FROM sandboxes UNION ALL SELECT tenant, size FROM volumes) GROUP BY tenant""");
    }
}
