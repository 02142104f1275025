package io.agenticsandbox.server.bench;

/** One row of the report. A baseline that is not installed has no samples. */
record Comparison(String work, Samples own, String baseline, Samples theirs, String unit) {
    Comparison(String work, Samples own, String baseline, Samples theirs) {
        this(work, own, baseline, theirs, "ms");
    }

    boolean hasBaseline() {
        return theirs.count() > 0;
    }

    double ratio() {
        return own.percentile(50) / theirs.percentile(50);
    }
}
