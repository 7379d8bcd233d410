package lakeflight.presto;

import com.facebook.presto.common.Page;
import com.facebook.presto.common.block.Block;
import com.facebook.presto.spi.ConnectorPageSource;
import com.facebook.presto.spi.PrestoException;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Reads one split: a page for each batch of one DoGet. */
final class PageSource implements ConnectorPageSource {
    private final Client client;
    private final Handles.Split split;
    private final List<Handles.Column> columns;
    private final Blocks blocks;
    private FlightStream stream;
    private boolean broken;
    private boolean finished;
    private long rows;
    private long bytes;
    private long batchBytes;
    private long nanos;

    PageSource(Client client, Handles.Split split, List<Handles.Column> columns, Blocks blocks) {
        this.client = client;
        this.split = split;
        this.stream = client.stream(split);
        this.columns = columns;
        this.blocks = blocks;
    }

    @Override
    public Page getNextPage() {
        long start = System.nanoTime();
        finished = finished || !(rows == 0 ? client.repeatable(this::nextOrRestart) : client.call(stream::next));
        nanos += System.nanoTime() - start;
        if (finished) {
            return null;
        }
        VectorSchemaRoot batch = stream.getRoot();
        Page page = new Page(batch.getRowCount(), columns.stream().map(c -> block(batch, c)).toArray(Block[]::new));
        rows += batch.getRowCount();
        batchBytes = page.getSizeInBytes();
        bytes += batchBytes;
        return page;
    }

    /** Until Presto has a row, another replica can take the ticket. Later it would repeat rows. */
    private boolean nextOrRestart() {
        if (broken) {
            try {
                stream.close();
            } catch (Exception e) {
                // It is the failure that led here, once more.
            }
            stream = client.stream(split);
        }
        broken = true;
        boolean more = stream.next();
        broken = false;
        return more;
    }

    /** Goes by name, because Presto may order or drop columns after the request is made. */
    private Block block(VectorSchemaRoot batch, Handles.Column column) {
        FieldVector vector = batch.getVector(column.name());
        if (vector == null) {
            throw new PrestoException(Client.READ_FAILED, "the server's answer lacks the column " + column);
        }
        return blocks.of(vector, column.type());
    }

    @Override
    public boolean isFinished() {
        return finished;
    }

    @Override
    public long getCompletedBytes() {
        return bytes;
    }

    @Override
    public long getCompletedPositions() {
        return rows;
    }

    @Override
    public long getReadTimeNanos() {
        return nanos;
    }

    @Override
    public long getSystemMemoryUsage() {
        return finished ? 0 : batchBytes;
    }

    @Override
    public void close() throws IOException {
        // Closing alone would read the stream to its end.
        if (!finished) {
            finished = true;
            stream.cancel("Presto needs no more rows", null);
        }
        try {
            stream.close();
        } catch (Exception e) {
            throw new IOException(e);
        }
    }
}
