"""`phoenix serve` without its gRPC receiver, which listens on every interface whatever the host is set to."""

from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


async def stay_closed(self):
    return None


GrpcServer.__aenter__ = stay_closed
main()
