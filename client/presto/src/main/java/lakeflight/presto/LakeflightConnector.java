package lakeflight.presto;

import com.facebook.presto.common.RuntimeStats;
import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.common.type.VarcharType;
import com.facebook.presto.spi.ColumnHandle;
import com.facebook.presto.spi.ConnectorPageSource;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.FixedSplitSource;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.SplitContext;
import com.facebook.presto.spi.StandardErrorCode;
import com.facebook.presto.spi.connector.Connector;
import com.facebook.presto.spi.connector.ConnectorCommitHandle;
import com.facebook.presto.spi.connector.ConnectorMetadata;
import com.facebook.presto.spi.connector.ConnectorPageSourceProvider;
import com.facebook.presto.spi.connector.ConnectorSplitManager;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.facebook.presto.spi.connector.EmptyConnectorCommitHandle;
import com.facebook.presto.spi.session.PropertyMetadata;
import com.facebook.presto.spi.transaction.IsolationLevel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** One catalog. The coordinator plans with GetSchema and GetFlightInfo, and a worker calls DoGet for each split. */
final class LakeflightConnector implements Connector, ConnectorPageSourceProvider {
    static final String QUERY_TYPE = "query_type";

    private final Client client;
    private final TypeManager types;
    private final String defaultQueryType;
    private final AtomicLong transactionIds = new AtomicLong();
    private final Map<ConnectorTransactionHandle, Metadata> transactions = new ConcurrentHashMap<>();

    LakeflightConnector(Settings settings, TypeManager types) {
        this.client = new Client(settings);
        this.types = types;
        this.defaultQueryType = settings.queryType();
    }

    @Override
    public ConnectorTransactionHandle beginTransaction(IsolationLevel isolation, boolean readOnly) {
        IsolationLevel.checkConnectorSupports(IsolationLevel.REPEATABLE_READ, isolation);
        Handles.Transaction transaction = new Handles.Transaction(transactionIds.incrementAndGet());
        transactions.put(transaction, new Metadata(client, types));
        return transaction;
    }

    @Override
    public ConnectorMetadata getMetadata(ConnectorTransactionHandle transaction) {
        return transactions.get(transaction);
    }

    @Override
    public ConnectorCommitHandle commit(ConnectorTransactionHandle transaction) {
        transactions.remove(transaction);
        return EmptyConnectorCommitHandle.INSTANCE;
    }

    @Override
    public void rollback(ConnectorTransactionHandle transaction) {
        transactions.remove(transaction);
    }

    @Override
    public List<PropertyMetadata<?>> getSessionProperties() {
        return List.of(new PropertyMetadata<>(
                QUERY_TYPE,
                "How tables are read: snapshot or read_optimized",
                VarcharType.VARCHAR,
                String.class,
                defaultQueryType,
                false,
                LakeflightConnector::queryType,
                value -> value));
    }

    private static String queryType(Object value) {
        if (value != null && !Settings.QUERY_TYPES.contains(value)) {
            throw new PrestoException(
                    StandardErrorCode.INVALID_SESSION_PROPERTY, QUERY_TYPE + " must be one of " + Settings.QUERY_TYPES);
        }
        return (String) value;
    }

    @Override
    public ConnectorSplitManager getSplitManager() {
        return (transaction, session, layout, scheduling) ->
                new FixedSplitSource(client.splits((Handles.Read) layout));
    }

    @Override
    public ConnectorPageSourceProvider getPageSourceProvider() {
        return this;
    }

    @Override
    public ConnectorPageSource createPageSource(
            ConnectorTransactionHandle transaction,
            ConnectorSession session,
            ConnectorSplit split,
            ConnectorTableLayoutHandle layout,
            List<ColumnHandle> columns,
            SplitContext context,
            RuntimeStats stats) {
        return new PageSource(
                client,
                (Handles.Split) split,
                columns.stream().map(Handles.Column.class::cast).toList(),
                new Blocks(WallClock.of(session)));
    }

    @Override
    public void shutdown() {
        client.close();
    }
}
