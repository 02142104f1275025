package io.agenticsandbox.schema;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TerminalTextTest {
    /** ^ is the escape character, < a carriage return, $ a line end and ~ a backspace. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
   ^[1;32mPASS^[0m one$          | PASS one$
   a<$b<$                        | a$b$
   10%<50%<done$next             | done$next
   10%<                          | 10%
   wait^[2K^[1Gdone              | done
   kept^[K$                      | kept$
   a 1$b 1$^[2Aa 2$b 2$end       | a 2$b 2$end
   head$<inner 1^[A$<inner 2^[A  | head$inner 2
   1/3~~~2/3                     | 2/3
   ^]8;;http://a^\\link^]8;;^\\  | link
   ^[?25lhidden^(B^[9Acursor     | cursor
   cut^[                         | cut
   """)
    void givesWhatTheScreenWouldShow(String output, String shown) {
        assertThat(TerminalText.plain(decode(output))).isEqualTo(decode(shown));
    }

    private static String decode(String text) {
        return text.replace('^', '\u001b').replace('<', '\r').replace('$', '\n').replace('~', '\b');
    }
}
