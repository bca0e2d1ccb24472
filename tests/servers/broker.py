"""A real Apache Kafka broker, from its Maven artifacts. `make kafka` runs this module."""

import contextlib
import hashlib
import secrets
import signal
import sys
import tempfile
from pathlib import Path

from tests.servers.process import LOOPBACK, MissingProgramError, Server, free_port, program, run

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parents[2] / ".cache"
USERS_PORT = 19092
CLIENT_NAME = "CN=client"
JAVA_PACKAGE = "default-jre-headless"
QUICK_START = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
LOGGING = """\
appender.console.type=Console
appender.console.name=console
appender.console.layout.type=PatternLayout
appender.console.layout.pattern=%d %p %m%n
rootLogger.level=WARN
rootLogger.appenderRef.console.ref=console
logger.start.name=kafka.server.KafkaRaftServer
logger.start.level=INFO
"""
ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,  # after a crash, the broker cannot rejoin until its old session has ended
    "log.cleaner.dedupe.buffer.size": 2**22,
}


class Broker(Server):
    """With `secure`, it takes SASL over TLS at `secure_address`, and mutual TLS at `mutual_address`.

    With `joining`, it is node 2 of that broker's cluster.
    """

    def __init__(self, folder, port=None, *, secure=False, joining=None, settings=None):
        self.address = f"{LOOPBACK}:{port or free_port()}"
        self.controller = joining.controller if joining else f"{LOOPBACK}:{free_port()}"
        self.cluster = joining.cluster if joining else secrets.token_urlsafe(16)
        listeners, formatting = [f"PLAINTEXT://{self.address}"], [f"--cluster-id={self.cluster}"]
        settings = ONE_NODE | {"controller.quorum.bootstrap.servers": self.controller} | (settings or {})
        if joining:
            settings |= {"process.roles": "broker", "node.id": 2}
        else:
            listeners.append(f"CONTROLLER://{self.controller}")
            formatting.append("--standalone")
        java = [program("java", JAVA_PACKAGE), *QUICK_START, "-cp", _jars() / "*"]
        if secure:
            self.secure_address, self.certificate = f"{LOOPBACK}:{free_port()}", folder / "broker.pem"
            self.user, self.password = "monitor", secrets.token_hex(16)
            self.mutual_address, self.client_key = f"{LOOPBACK}:{free_port()}", folder / "client.key"
            self.client_certificate = folder / "client.pem"
            listeners += [f"SASL_SSL://{self.secure_address}", f"SSL://{self.mutual_address}"]
            formatting += ["--add-scram", f"SCRAM-SHA-256=[name={self.user},password={self.password}]"]
            settings |= _sasl_over_tls(folder / "broker.p12", self.certificate)
            settings |= _mutual_tls(self.client_certificate, self.client_key, self.password)
        settings |= {"listeners": ",".join(listeners), "log.dirs": folder / "data"}

        properties, logging = folder / "server.properties", folder / "log4j2.properties"
        properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        logging.write_text(LOGGING)
        java.append(f"-Dlog4j2.configurationFile={logging}")
        run(*java, "kafka.tools.StorageTool", "format", "--config", properties, *formatting)
        super().__init__([*java, "kafka.Kafka", properties], folder / "broker.log", "Kafka Server started")


def _jars():
    """Fetched once for each version of the POM."""
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        maven = [program("mvn", "maven"), "--batch-mode", "--quiet", "--file", POM]
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fetched = Path(scratch, "jars")
            run(*maven, "dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={fetched}")
            if not folder.exists():  # another test process may have been quicker
                fetched.rename(folder)
    return folder


def _sasl_over_tls(key_store, certificate):
    password = secrets.token_hex(16)
    keytool = [program("keytool", JAVA_PACKAGE), "-keystore", key_store, "-storepass", password, "-alias", "broker"]
    run(*keytool, "-genkeypair", "-keyalg", "EC", "-dname", "CN=broker", "-ext", f"SAN=ip:{LOOPBACK}")
    run(*keytool, "-exportcert", "-rfc", "-file", certificate)
    modules = "org.apache.kafka.common.security"
    return {
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": key_store,
        "ssl.keystore.password": password,
        "sasl.enabled.mechanisms": "SCRAM-SHA-256,OAUTHBEARER",
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": f"{modules}.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker";',  # which takes tokens that are not signed
    }


def _mutual_tls(certificate, key, password):
    """This client alone has no rights until it is given some."""
    request = [program("openssl", "openssl"), "req", "-x509", "-subj", f"/{CLIENT_NAME}", "-newkey", "rsa:2048"]
    run(*request, "-passout", f"pass:{password}", "-keyout", key, "-out", certificate)
    return {
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:monitor",
    }


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Apache Kafka. The first start fetches its jars with Maven.", flush=True)
    try:
        with (
            contextlib.suppress(KeyboardInterrupt),
            tempfile.TemporaryDirectory(prefix="driftgate-kafka-") as folder,
            Broker(Path(folder), USERS_PORT) as broker,
        ):
            print(f"Kafka is listening on {broker.address}. Ctrl-C stops it and deletes its topics.", flush=True)
            broker.wait()
    except (MissingProgramError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
