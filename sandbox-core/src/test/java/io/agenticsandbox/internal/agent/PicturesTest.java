package io.agenticsandbox.internal.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Picture;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PicturesTest {
    @ParameterizedTest
    @CsvSource({"png, 100, image/png", "jpg, 100, image/jpeg", "png, 3000, ", "jpg, 3000, ", "gif, 100, "})
    void onlyWhatAModelTakesPasses(String format, int width, String type) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        javax.imageio.ImageIO.write(
                new java.awt.image.BufferedImage(width, 10, java.awt.image.BufferedImage.TYPE_INT_RGB), format, bytes);
        assertThat(Pictures.checked(Base64.getEncoder().encodeToString(bytes.toByteArray()))
                        .map(Picture::mediaType))
                .isEqualTo(Optional.ofNullable(type));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "not base64", "/9j/", "iVBORw0KGgo="})
    void brokenDataDoesNot(String data) {
        assertThat(Pictures.checked(data)).isEmpty();
    }
}
