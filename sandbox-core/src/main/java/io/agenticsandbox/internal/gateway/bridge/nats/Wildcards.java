package io.agenticsandbox.internal.gateway.bridge.nats;

/** Matches valid subjects, in which * stands for one token and a last &gt; for one or more. */
final class Wildcards {
    private Wildcards() {}

    /** Allocates nothing, because each message meets every subscription of its family. */
    static boolean matches(String pattern, String subject) {
        int inPattern = 0;
        int inSubject = 0;
        while (inPattern < pattern.length() && inSubject < subject.length()) {
            int wanted = tokenLength(pattern, inPattern);
            int found = tokenLength(subject, inSubject);
            if (wanted == 1 && pattern.charAt(inPattern) == '>') {
                return true;
            }
            boolean takesAny = wanted == 1 && pattern.charAt(inPattern) == '*';
            if (!takesAny && (wanted != found || !pattern.regionMatches(inPattern, subject, inSubject, found))) {
                return false;
            }
            inPattern += wanted + 1;
            inSubject += found + 1;
        }
        return inPattern >= pattern.length() && inSubject >= subject.length();
    }

    private static int tokenLength(String name, int start) {
        int dot = name.indexOf('.', start);
        return (dot < 0 ? name.length() : dot) - start;
    }
}
