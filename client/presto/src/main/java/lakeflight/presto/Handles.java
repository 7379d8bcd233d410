package lakeflight.presto;

import com.facebook.presto.common.type.Type;
import com.facebook.presto.spi.ColumnHandle;
import com.facebook.presto.spi.ConnectorSplit;
import com.facebook.presto.spi.ConnectorTableHandle;
import com.facebook.presto.spi.ConnectorTableLayoutHandle;
import com.facebook.presto.spi.HostAddress;
import com.facebook.presto.spi.NodeProvider;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.facebook.presto.spi.schedule.NodeSelectionStrategy;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.List;
import java.util.Map;

/** What the coordinator sends to workers, as JSON. These are public only so that Presto can serialize them. */
public final class Handles {
    private Handles() {}

    public record Transaction(@JsonProperty("id") long id) implements ConnectorTransactionHandle {
        @JsonCreator
        public Transaction {}
    }

    /** A column, with its name in the table's own letter case. */
    public record Column(@JsonProperty("name") String name, @JsonProperty("type") Type type) implements ColumnHandle {
        @JsonCreator
        public Column {}

        @Override
        public String toString() {
            return name;
        }
    }

    /** One version of a table. A null {@code queryType} leaves the choice to the server. */
    public record Table(
            @JsonProperty("sqlName") SchemaTableName sqlName,
            @JsonProperty("name") String name,
            @JsonProperty("queryType") String queryType,
            @JsonProperty("version") String version,
            @JsonProperty("columns") List<Column> columns)
            implements ConnectorTableHandle {
        @JsonCreator
        public Table {}

        @Override
        public String toString() {
            return name + "@" + version;
        }
    }

    /** A read request in the server's JSON, which is also what EXPLAIN shows. */
    public record Read(@JsonProperty("table") String table, @JsonProperty("request") String request)
            implements ConnectorTableLayoutHandle {
        @JsonCreator
        public Read {}

        @Override
        public String toString() {
            return request;
        }
    }

    /** The ticket of one endpoint, and what a load balancer should hash on for it. */
    public record Split(@JsonProperty("ticket") byte[] ticket, @JsonProperty("route") String route)
            implements ConnectorSplit {
        @JsonCreator
        public Split {}

        @Override
        public NodeSelectionStrategy getNodeSelectionStrategy() {
            return NodeSelectionStrategy.NO_PREFERENCE;
        }

        @Override
        public List<HostAddress> getPreferredNodes(NodeProvider nodes) {
            return List.of();
        }

        @Override
        @SuppressWarnings("deprecation") // It is still abstract.
        public Object getInfo() {
            return Map.of();
        }
    }
}
