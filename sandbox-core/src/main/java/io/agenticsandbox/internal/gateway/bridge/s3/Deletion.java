package io.agenticsandbox.internal.gateway.bridge.s3;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** The body of a multi-object delete. It is written anew, so that the store's parser can find no other key in it. */
record Deletion(List<String> keys, boolean quiet) {
    private static final int MAX_KEYS = 1000;
    private static final int MAX_BYTES = 2 << 20;

    static Deletion read(InputStream body) throws IOException, Refusal {
        byte[] bytes = body.readNBytes(MAX_BYTES + 1);
        expect(bytes.length <= MAX_BYTES);
        XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
        factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
        factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
        try {
            return parse(factory.createXMLStreamReader(new StringReader(Escapes.utf8(bytes))));
        } catch (XMLStreamException e) {
            throw malformed();
        }
    }

    byte[] toXml() {
        return keys.stream()
                .map(key -> "<Object><Key>" + Escapes.xml(key) + "</Key></Object>")
                .collect(Collectors.joining(
                        "",
                        "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">",
                        "<Quiet>" + quiet + "</Quiet></Delete>"))
                .getBytes(UTF_8);
    }

    private static Deletion parse(XMLStreamReader xml) throws XMLStreamException, Refusal {
        List<String> keys = new ArrayList<>();
        boolean quiet = false;
        expect(opens(xml) && xml.getLocalName().equals("Delete"));
        while (opens(xml)) {
            if (xml.getLocalName().equals("Quiet")) {
                quiet = xml.getElementText().strip().equals("true");
            } else {
                expect(xml.getLocalName().equals("Object")
                        && opens(xml)
                        && xml.getLocalName().equals("Key"));
                keys.add(xml.getElementText());
                expect(!opens(xml) && !keys.getLast().isEmpty() && keys.size() <= MAX_KEYS);
            }
        }
        expect(!keys.isEmpty());
        return new Deletion(keys, quiet);
    }

    private static boolean opens(XMLStreamReader xml) throws XMLStreamException {
        return xml.nextTag() == XMLStreamConstants.START_ELEMENT;
    }

    private static void expect(boolean holds) throws Refusal {
        if (!holds) {
            throw malformed();
        }
    }

    private static Refusal malformed() {
        return new Refusal("An S3 multi-object delete must list 1 to " + MAX_KEYS
                + " objects, each with a Key and no version or condition.");
    }
}
