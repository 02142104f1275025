package io.agenticsandbox.internal.lifecycle.notice;

import io.agenticsandbox.RunResult;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Says how to install the module whose lack an exception names. */
final class MissingModules {
    private static final Pattern PYTHON = Pattern.compile("No module named '(\\w{1,100})'");
    private static final Pattern NODE =
            Pattern.compile("Cannot find (?:module|package) '((?:@[\\w.-]{1,100}/)?\\w[\\w.-]{0,100})");
    private static final Map<String, String> PACKAGES = Map.of(
            "bs4",
            "beautifulsoup4",
            "cv2",
            "opencv-python-headless",
            "docx",
            "python-docx",
            "dotenv",
            "python-dotenv",
            "fitz",
            "pymupdf",
            "PIL",
            "pillow",
            "pptx",
            "python-pptx",
            "skimage",
            "scikit-image",
            "sklearn",
            "scikit-learn",
            "yaml",
            "pyyaml");

    private MissingModules() {}

    static Optional<String> advice(RunResult.Failure failure) {
        Matcher python = PYTHON.matcher(failure.message());
        Matcher node = NODE.matcher(failure.message());
        if (python.lookingAt()) {
            return Optional.of(
                    "Install it with `%pip install " + PACKAGES.getOrDefault(python.group(1), python.group(1)) + "`.");
        }
        return node.lookingAt()
                ? Optional.of("Install it with exec: `npm install " + node.group(1) + "`.")
                : Optional.empty();
    }
}
