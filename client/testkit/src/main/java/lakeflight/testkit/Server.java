package lakeflight.testkit;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real server on a free loopback port. */
public final class Server implements AutoCloseable {
    private final Process process;
    private final URI url;

    /** Runs {@code lakeflight serve} with these arguments, keeping its files under {@code scratch}. */
    public Server(Path scratch, List<String> arguments) throws IOException {
        String indexes = Files.createTempDirectory(scratch, "indexes").toString();
        List<String> command = new ArrayList<>(
                List.of(Programs.lakeflight(), "serve", "--listen", "127.0.0.1:0", "--index-dir", indexes));
        command.add("--log-level=warn");
        command.addAll(arguments);
        process = Programs.start(command);
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        String line = process.inputReader().readLine();
        assertTrue(line != null && line.startsWith("listening on "), "the server did not start");
        url = URI.create(line.substring("listening on ".length()));
    }

    /** Serves the demo table, every {@link Case}, and the tables of tables.py, which are in {@code scratch/tables}. */
    public static Server withAllTables(Path scratch) throws IOException {
        String tables = scratch.resolve("tables").toString();
        Programs.run("", Programs.python(), "client/testkit/tables.py", tables);
        List<String> arguments = new ArrayList<>(List.of("--demo", tables));
        Case.all().forEach(each -> arguments.add(each.root()));
        return new Server(scratch, arguments);
    }

    public URI url() {
        return url;
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
