import java.io.FileInputStream;
import java.text.MessageFormat;
import java.text.SimpleDateFormat;
import java.time.format.DateTimeFormatter;
import java.util.Date;
import java.util.Locale;
import java.util.PropertyResourceBundle;
import java.util.stream.IntStream;

/** Prints each key and what Java shows for it, with a NUL after each. It fails where Java does. */
public class Load {
    public static void main(String[] arguments) throws Exception {
        var bundle = new PropertyResourceBundle(new FileInputStream(arguments[0]));
        var out = new java.io.PrintStream(System.out, true, "UTF-8");
        for (String key : bundle.keySet()) {
            String text = bundle.getString(key);
            if (key.endsWith(".date")) {
                DateTimeFormatter.ofPattern(text);
                out.print(key + "\0⟦" + new SimpleDateFormat(text, Locale.ROOT).format(new Date(0)) + "⟧\0");
            } else if (text.matches("(?s).*\\{\\d.*")) {
                for (int count : new int[] {0, 1, 2}) {
                    var format = new MessageFormat(text, Locale.ROOT);
                    var types = format.getFormatsByArgumentIndex();
                    Object[] values = IntStream.range(0, 10)
                            .mapToObj(n -> n < types.length && types[n] != null ? (Object) count : "⟦" + n + "⟧").toArray();
                    out.print(key + " " + count + "\0" + format.format(values) + "\0");
                }
            }
        }
    }
}
