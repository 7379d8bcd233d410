package lakeflight.presto;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.facebook.presto.spi.PrestoException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.arrow.flight.CallStatus;
import org.apache.arrow.flight.ErrorFlightMetadata;
import org.apache.arrow.flight.FlightConstants;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightEndpoint;
import org.apache.arrow.flight.FlightInfo;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The plugin against a mock that stands for a balancer whose replicas die. */
class ReplicasTest extends NoOpFlightProducer {
    private static final Schema NO_COLUMNS = new Schema(List.of());
    private static final CallStatus RESET =
            CallStatus.INTERNAL.withDescription("RST_STREAM closed stream. HTTP/2 error code: INTERNAL_ERROR");

    private final RootAllocator allocator = new RootAllocator();
    private final List<String> routes = new CopyOnWriteArrayList<>();
    /** How the next calls end. A stream has by then sent its schema, and with {@code rowsFirst} its rows. */
    private final Queue<CallStatus> failures = new ConcurrentLinkedQueue<>();

    private volatile boolean rowsFirst;
    private FlightServer server;
    private Client client;

    @BeforeEach
    void start() throws Exception {
        server = FlightServer.builder(allocator, Location.forGrpcInsecure("127.0.0.1", 0), this)
                .build()
                .start();
        client = new Client(Settings.parse(Map.of("lakeflight.url", "grpc://127.0.0.1:" + server.getPort())));
    }

    @AfterEach
    void stop() throws Exception {
        client.close();
        server.close();
    }

    private CallStatus begin(CallContext call) {
        routes.add(String.valueOf(call.getMiddleware(FlightConstants.HEADER_KEY).headers().get("lakeflight-route")));
        return failures.poll();
    }

    @Override
    public FlightInfo getFlightInfo(CallContext call, FlightDescriptor descriptor) {
        CallStatus failure = begin(call);
        if (failure != null) {
            throw failure.toRuntimeException();
        }
        FlightEndpoint endpoint = FlightEndpoint.builder(new Ticket(new byte[1]))
                .setAppMetadata("{\"route\":\"t/1.0\"}".getBytes(UTF_8))
                .build();
        return new FlightInfo(NO_COLUMNS, descriptor, List.of(endpoint), -1, -1);
    }

    @Override
    public void getStream(CallContext call, Ticket ticket, ServerStreamListener out) {
        CallStatus failure = begin(call);
        try (VectorSchemaRoot batch = VectorSchemaRoot.create(NO_COLUMNS, allocator)) {
            out.start(batch);
            if (failure == null || rowsFirst) {
                batch.setRowCount(3);
                out.putNext();
            }
        }
        if (failure == null) {
            out.completed();
        } else {
            out.error(failure.toRuntimeException());
        }
    }

    @Test
    void namesATableAsTheOtherClientsDo() throws Exception {
        for (JsonNode each : new ObjectMapper().readTree(new File("client/testkit/routes.json"))) {
            String table = each.get("table").asText();
            String route = each.get("route").asText();
            routes.clear();
            client.schema(table, "{}");
            client.splits(new Handles.Read(table, "{}"));
            assertEquals(route.isEmpty() ? List.of("null", "null") : List.of(route, route), routes);
        }
    }

    @Test
    void aSplitIsRepeatedUntilItsFirstRow() throws Exception {
        failures.addAll(List.of(CallStatus.UNAVAILABLE, RESET));
        Handles.Split split = client.splits(new Handles.Read("T", "{}")).get(0);
        failures.add(RESET);
        try (PageSource pages = new PageSource(client, split, List.of(), null)) {
            assertEquals(3, pages.getNextPage().getPositionCount());
            assertNull(pages.getNextPage());
        }
        assertEquals(List.of("t", "t", "t", "t/1.0", "t/1.0"), routes);
    }

    @Test
    void aSplitThatHasGivenRowsFailsAsUnavailable() {
        Handles.Split split = client.splits(new Handles.Read("T", "{}")).get(0);
        failures.add(RESET);
        rowsFirst = true;
        PageSource pages = new PageSource(client, split, List.of(), null);
        PrestoException e = assertThrows(PrestoException.class, () -> {
            pages.getNextPage();
            pages.getNextPage();
        });
        assertEquals(Client.UNAVAILABLE.toErrorCode(), e.getErrorCode());
        assertEquals(List.of("t", "t/1.0"), routes);
    }

    @Test
    void aFailureThatTheServerReportsIsNotRepeated() {
        ErrorFlightMetadata detail = new ErrorFlightMetadata();
        detail.insert("grpc-status-details-bin", new byte[] {8, 14});
        failures.add(CallStatus.UNAVAILABLE.withMetadata(detail));
        assertThrows(PrestoException.class, () -> client.schema("t", "{}"));
        assertEquals(List.of("t"), routes);
    }
}
