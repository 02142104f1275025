# The server's image. Its context is the folder of the jar:
#   docker build -f deploy/Dockerfile -t agentic-sandbox-server:0.1.0 mcp-server/target
ARG JRE=eclipse-temurin:25-jre
FROM $JRE
COPY agentic-sandbox.jar /opt/agentic-sandbox.jar
# Below the volume's root, which belongs to root and so cannot be made private.
ENV AGENTIC_SANDBOX_STATE_DIR=/var/lib/agentic-sandbox/state \
    AGENTIC_SANDBOX_CACHE_DIR=/var/lib/agentic-sandbox/cache \
    LC_ALL=C.UTF-8
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["java", "-XX:MaxRAMPercentage=60", "-jar", "/opt/agentic-sandbox.jar"]
CMD ["serve"]
