package lakeflight.presto;

import static java.util.Locale.ENGLISH;

import com.facebook.presto.common.type.TypeManager;
import com.facebook.presto.spi.ColumnHandle;
import com.facebook.presto.spi.ColumnMetadata;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.ConnectorTableHandle;
import com.facebook.presto.spi.ConnectorTableLayout;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.ConnectorTableLayoutResult;
import com.facebook.presto.spi.ConnectorTableMetadata;
import com.facebook.presto.spi.Constraint;
import com.facebook.presto.spi.PrestoException;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.SchemaTablePrefix;
import com.facebook.presto.spi.StandardErrorCode;
import com.facebook.presto.spi.connector.ConnectorMetadata;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The tables as one transaction sees them: each stays at the version that it had when it was first named. */
final class Metadata implements ConnectorMetadata {
    private static final String DEFAULT_SCHEMA = "default";

    private record View(SchemaTableName table, String queryType) {}

    private final Client client;
    private final TypeManager types;
    private final Map<View, Handles.Table> pinned = new ConcurrentHashMap<>();
    private List<String> names;

    Metadata(Client client, TypeManager types) {
        this.client = client;
        this.types = types;
    }

    private synchronized List<String> names() {
        if (names == null) {
            names = client.tables();
        }
        return names;
    }

    private static SchemaTableName sqlName(String name) {
        String lower = name.toLowerCase(ENGLISH);
        int dot = lower.lastIndexOf('.');
        return dot <= 0 || dot == lower.length() - 1
                ? new SchemaTableName(DEFAULT_SCHEMA, lower)
                : new SchemaTableName(lower.substring(0, dot), lower.substring(dot + 1));
    }

    /** Only the listing tells whether {@code default.t} is the server's {@code t} or its {@code default.t}. */
    private Optional<String> serverName(SchemaTableName table) {
        if (!table.getSchemaName().equals(DEFAULT_SCHEMA)) {
            return Optional.of(table.getSchemaName() + "." + table.getTableName());
        }
        List<String> matches = names().stream().filter(name -> sqlName(name).equals(table)).toList();
        if (matches.size() > 1) {
            throw new PrestoException(
                    StandardErrorCode.NOT_SUPPORTED, table + " could be any of the server's tables " + matches);
        }
        return matches.stream().findFirst();
    }

    @Override
    public List<String> listSchemaNames(ConnectorSession session) {
        return names().stream().map(name -> sqlName(name).getSchemaName()).distinct().toList();
    }

    @Override
    public List<SchemaTableName> listTables(ConnectorSession session, Optional<String> schema) {
        return names().stream()
                .map(Metadata::sqlName)
                .filter(table -> schema.map(table.getSchemaName()::equals).orElse(true))
                .distinct()
                .toList();
    }

    @Override
    public Handles.Table getTableHandle(ConnectorSession session, SchemaTableName table) {
        View view = new View(table, session.getProperty(LakeflightConnector.QUERY_TYPE, String.class));
        return pinned.computeIfAbsent(view, key -> serverName(table).flatMap(name -> open(view, name)).orElse(null));
    }

    private Optional<Handles.Table> open(View view, String name) {
        return client.schema(name, request(name, view.queryType()).toString())
                .map(schema -> new Handles.Table(
                        view.table(),
                        name,
                        view.queryType(),
                        schema.getCustomMetadata().get("lakeflight.version"),
                        Types.columns(schema, types)));
    }

    private static ObjectNode request(String table, String queryType) {
        ObjectNode request = JsonNodeFactory.instance.objectNode().put("table", table).put("timestamp_unit", "ms");
        return queryType == null ? request : request.put("query_type", queryType);
    }

    @Override
    public ConnectorTableLayoutResult getTableLayoutForConstraint(
            ConnectorSession session,
            ConnectorTableHandle handle,
            Constraint<ColumnHandle> constraint,
            Optional<Set<ColumnHandle>> wanted) {
        Handles.Table table = (Handles.Table) handle;
        ObjectNode request = request(table.name(), table.queryType()).put("version", table.version());
        if (wanted.isPresent()) {
            ArrayNode columns = request.putArray("columns");
            table.columns().stream().filter(wanted.get()::contains).forEach(column -> columns.add(column.name()));
        }
        new Filters(WallClock.of(session)).of(constraint.getSummary()).ifPresent(text -> request.put("filter", text));
        // Presto is told that nothing was enforced, so it applies the whole predicate again.
        return new ConnectorTableLayoutResult(
                getTableLayout(session, new Handles.Read(table.name(), request.toString())), constraint.getSummary());
    }

    @Override
    public ConnectorTableLayout getTableLayout(ConnectorSession session, ConnectorTableLayoutHandle read) {
        return new ConnectorTableLayout(read);
    }

    @Override
    public ConnectorTableMetadata getTableMetadata(ConnectorSession session, ConnectorTableHandle handle) {
        Handles.Table table = (Handles.Table) handle;
        return new ConnectorTableMetadata(
                table.sqlName(),
                table.columns().stream().map(column -> getColumnMetadata(session, table, column)).toList());
    }

    @Override
    public Map<String, ColumnHandle> getColumnHandles(ConnectorSession session, ConnectorTableHandle table) {
        Map<String, ColumnHandle> handles = new LinkedHashMap<>();
        ((Handles.Table) table).columns().forEach(column -> handles.put(column.name().toLowerCase(ENGLISH), column));
        return handles;
    }

    @Override
    public ColumnMetadata getColumnMetadata(ConnectorSession session, ConnectorTableHandle table, ColumnHandle handle) {
        Handles.Column column = (Handles.Column) handle;
        return ColumnMetadata.builder().setName(column.name().toLowerCase(ENGLISH)).setType(column.type()).build();
    }

    @Override
    public Map<SchemaTableName, List<ColumnMetadata>> listTableColumns(
            ConnectorSession session, SchemaTablePrefix prefix) {
        List<SchemaTableName> tables = prefix.getTableName() == null
                ? listTables(session, Optional.ofNullable(prefix.getSchemaName()))
                : List.of(new SchemaTableName(prefix.getSchemaName(), prefix.getTableName()));
        Map<SchemaTableName, List<ColumnMetadata>> columns = new LinkedHashMap<>();
        for (SchemaTableName name : tables) {
            try {
                Handles.Table table = getTableHandle(session, name);
                if (table != null) {
                    columns.put(name, getTableMetadata(session, table).getColumns());
                }
            } catch (PrestoException e) {
                // A table that cannot be read fails its own queries, and does not stop a tool from browsing the rest.
                if (e.getErrorCode().isRetriable()) {
                    throw e;
                }
            }
        }
        return columns;
    }
}
