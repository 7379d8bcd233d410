package lakeflight.presto;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.facebook.presto.common.ErrorCode;
import com.facebook.presto.common.ErrorType;
import com.facebook.presto.spi.ErrorCodeSupplier;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.StandardErrorCode;
import com.google.common.base.Throwables;
import io.grpc.ManagedChannel;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.handler.ssl.SslContextBuilder;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.apache.arrow.flight.CallOption;
import org.apache.arrow.flight.Criteria;
import org.apache.arrow.flight.FlightCallHeaders;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightInfo;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.FlightStatusCode;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.HeaderCallOption;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;

/** One connection to the server, shared by all the queries of a catalog on this node. */
final class Client {
    private static final int FIRST_ERROR_CODE = 0x0F1A_0000;
    static final ErrorCodeSupplier READ_FAILED =
            () -> new ErrorCode(FIRST_ERROR_CODE, "LAKEFLIGHT_READ_FAILED", ErrorType.EXTERNAL);
    static final ErrorCodeSupplier UNAVAILABLE =
            () -> new ErrorCode(FIRST_ERROR_CODE + 1, "LAKEFLIGHT_UNAVAILABLE", ErrorType.EXTERNAL, true);

    private final URI url;
    private final String token;
    private final ManagedChannel channel;
    private final FlightClient flight;

    Client(Settings settings) {
        url = settings.url();
        token = settings.token();
        channel = channel(settings);
        flight = FlightGrpcUtils.createFlightClientWithSharedChannel(new RootAllocator(), channel);
    }

    /** Flight's own builder resolves the host once, and would never follow a server to a new address. */
    private static ManagedChannel channel(Settings settings) {
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(settings.url().getHost(), settings.url().getPort())
                .maxInboundMessageSize(Integer.MAX_VALUE);
        if (!Settings.isTls(settings.url())) {
            return builder.usePlaintext().build();
        }
        SslContextBuilder tls = GrpcSslContexts.forClient();
        if (settings.ca() != null) {
            tls.trustManager(settings.ca());
        }
        if (settings.key() != null) {
            tls.keyManager(settings.certificate(), settings.key());
        }
        try {
            return builder.sslContext(tls.build()).build();
        } catch (SSLException e) {
            throw new IllegalArgumentException("cannot set up TLS: " + e.getMessage(), e);
        }
    }

    private CallOption headers(String route) {
        FlightCallHeaders sent = new FlightCallHeaders();
        if (token != null) {
            sent.insert("authorization", "Bearer " + token);
        }
        if (!route.isEmpty()) {
            sent.insert(Replicas.ROUTE_HEADER, route);
        }
        return new HeaderCallOption(sent);
    }

    List<String> tables() {
        return repeatable(() -> {
            List<String> names = new ArrayList<>();
            for (FlightInfo info : flight.listFlights(Criteria.ALL, headers(""))) {
                names.add(String.join(".", info.getDescriptor().getPath()));
            }
            return names;
        });
    }

    /** Returns nothing if there is no such table. */
    Optional<Schema> schema(String table, String request) {
        CallOption headers = headers(Replicas.route(table));
        return repeatable(() -> {
            try {
                return Optional.of(flight.getSchema(descriptor(request), headers).getSchema());
            } catch (FlightRuntimeException e) {
                if (e.status().code() == FlightStatusCode.NOT_FOUND) {
                    return Optional.empty();
                }
                throw e;
            }
        });
    }

    List<Handles.Split> splits(Handles.Read read) {
        CallOption headers = headers(Replicas.route(read.table()));
        return repeatable(() -> flight.getInfo(descriptor(read.request()), headers)).getEndpoints().stream()
                .map(endpoint -> new Handles.Split(endpoint.getTicket().getBytes(), Replicas.route(endpoint)))
                .toList();
    }

    FlightStream stream(Handles.Split split) {
        return call(() -> flight.getStream(new Ticket(split.ticket()), headers(split.route())));
    }

    /** Is {@link #call} for one that may be made again if its server is lost. */
    <T> T repeatable(Supplier<T> call) {
        return call(() -> Replicas.retrying(call));
    }

    /** Turns a failure of Flight into one of Presto, with the server's words. */
    <T> T call(Supplier<T> call) {
        try {
            return call.get();
        } catch (FlightRuntimeException e) {
            ErrorCodeSupplier code = switch (e.status().code()) {
                case UNIMPLEMENTED -> StandardErrorCode.NOT_SUPPORTED;
                case UNAUTHENTICATED, UNAUTHORIZED -> StandardErrorCode.PERMISSION_DENIED;
                case UNAVAILABLE -> UNAVAILABLE;
                default -> Replicas.isLost(e) ? UNAVAILABLE : READ_FAILED;
            };
            // gRPC says only "io exception" when it cannot connect.
            String cause = e.getCause() == null ? "" : ": " + Throwables.getRootCause(e).getMessage();
            throw new PrestoException(code, "lakeflight at " + url + ": " + e.getMessage() + cause, e);
        }
    }

    void close() {
        channel.shutdownNow();
    }

    private static FlightDescriptor descriptor(String request) {
        return FlightDescriptor.command(request.getBytes(UTF_8));
    }
}
