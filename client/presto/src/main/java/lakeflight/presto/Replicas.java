package lakeflight.presto;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.apache.arrow.flight.CallStatus;
import org.apache.arrow.flight.FlightEndpoint;
import org.apache.arrow.flight.FlightRuntimeException;

/** What the plugin does for a load balancer in front of several servers. */
final class Replicas {
    static final String ROUTE_HEADER = "lakeflight-route";
    private static final int MAX_ROUTE_BYTES = 256;
    /** These come before the second try and the third. */
    private static final long[] WAIT_MILLIS = {50, 500};

    private static final ObjectMapper JSON = new ObjectMapper();

    private Replicas() {}

    /** What a balancer hashes on for a table, as the Go and Python clients spell it. */
    static String route(String table) {
        byte[] name = table.getBytes(UTF_8);
        StringBuilder route = new StringBuilder();
        for (int i = Math.max(name.length - MAX_ROUTE_BYTES, 0); i < name.length; i++) {
            if (name[i] > 0 && (Character.isLetterOrDigit(name[i]) || "._-~".indexOf(name[i]) >= 0)) {
                route.append(Character.toLowerCase((char) name[i]));
            } else {
                route.append("%%%02X".formatted(name[i]));
            }
        }
        return route.toString();
    }

    /** Is empty if the server gave none, as one of an earlier release does. */
    static String route(FlightEndpoint endpoint) {
        byte[] metadata = endpoint.getAppMetadata();
        try {
            return metadata == null ? "" : JSON.readTree(metadata).path("route").asText();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static <T> T retrying(Supplier<T> call) {
        for (int tried = 0; ; tried++) {
            try {
                return call.get();
            } catch (FlightRuntimeException e) {
                if (tried == WAIT_MILLIS.length || !isLost(e) || !sleep(WAIT_MILLIS[tried])) {
                    throw e;
                }
            }
        }
    }

    /** Whether the server died or could not be reached. One that reports a failure of its storage adds a detail. */
    static boolean isLost(FlightRuntimeException e) {
        CallStatus status = e.status();
        return switch (status.code()) {
            case UNAVAILABLE -> status.metadata() == null || !status.metadata().containsKey("grpc-status-details-bin");
            // This is how a balancer ends the calls of a replica that has died.
            case INTERNAL -> String.valueOf(status.description()).startsWith("RST_STREAM");
            default -> false;
        };
    }

    private static boolean sleep(long millis) {
        try {
            Thread.sleep(millis);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
