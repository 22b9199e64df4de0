// A small WebGL viewer for the service's own glTF binaries: textured triangles, turned by pointer or keys.

const VERTEX = `#version 300 es
layout(location = 0) in vec3 position; layout(location = 1) in vec2 uv;
uniform vec3 eye; uniform vec4 turn; uniform float aspect; out vec2 at;  // turn: yaw, pitch, pivot distance, zoom
mat2 rotation(float a) { return mat2(cos(a), sin(a), -sin(a), cos(a)); }
void main() {
  vec3 p = position - eye + vec3(0, 0, turn.z);
  p.xz = rotation(turn.x) * p.xz; p.yz = rotation(turn.y) * p.yz;
  p.z -= turn.z * turn.w;
  gl_Position = vec4(1.5 * p.x / aspect, 1.5 * p.y, -p.z - 0.04 * turn.z, -p.z);
  at = uv;
}`;
const FRAGMENT = `#version 300 es
precision mediump float; uniform sampler2D photo; in vec2 at; out vec4 colour;
void main() { colour = texture(photo, at); }`;

export async function readGlb(glb) {
  const length = new DataView(glb).getUint32(12, true);
  const tree = JSON.parse(new TextDecoder().decode(new Uint8Array(glb, 20, length)));
  const view = (index) => {
    const { byteOffset = 0, byteLength } = tree.bufferViews[index];
    return new Uint8Array(glb, 28 + length + byteOffset, byteLength);
  };
  const data = (accessor) => view(tree.accessors[accessor].bufferView);
  return {
    meshes: tree.meshes.map(({ primitives: [{ attributes, indices }] }) => [attributes.POSITION, attributes.TEXCOORD_0, indices].map(data)),
    texture: await createImageBitmap(new Blob([view(tree.images[0].bufferView)])),
    eye: [0, tree.asset.extras.height_m, 0],
  };
}

export class Viewer {
  constructor(canvas) {
    this.canvas = canvas;
    const gl = (this.gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true }));
    if (!gl) throw new Error("This browser has no WebGL 2. Download popup.glb and open it in a 3D viewer.");
    this.program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    this.buffers = [gl.createBuffer(), gl.createBuffer(), gl.createBuffer()];

    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => event.buttons && this.move(-event.movementX / 250, event.movementY / 250, 1);
    canvas.onwheel = (event) => (event.preventDefault(), this.move(0, 0, Math.exp(event.deltaY / 800)));
    const keys = { ArrowLeft: [0.1, 0, 1], ArrowRight: [-0.1, 0, 1], ArrowUp: [0, -0.1, 1], ArrowDown: [0, 0.1, 1], "+": [0, 0, 0.9], "-": [0, 0, 1.1] };
    canvas.onkeydown = (event) => keys[event.key] && (event.preventDefault(), this.move(...keys[event.key]));
  }

  // Scenes from one source, such as a webcam's frames, keep the way that the user has turned it.
  show({ meshes, texture, eye }, source) {
    const { gl } = this;
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB, gl.RGB, gl.UNSIGNED_BYTE, texture);
    gl.generateMipmap(gl.TEXTURE_2D);
    for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);

    const depths = new Float32Array(meshes.at(-1)[0].slice().buffer).filter((_, i) => i % 3 === 2).sort();
    const [yaw, pitch, , zoom] = source === this.source ? this.turn : [0.3, 0.2, 0, 1.1];
    Object.assign(this, { meshes, eye, source, turn: [yaw, pitch, -depths[depths.length >> 1], zoom] });
    this.move(0, 0, 1);
  }

  move(yaw, pitch, zoom) {
    const { gl, canvas, turn, program } = this;
    turn[0] += yaw;
    turn[1] = Math.min(1.5, Math.max(-0.3, turn[1] + pitch));
    turn[3] = Math.min(8, Math.max(0.2, turn[3] * zoom));
    Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform3fv(gl.getUniformLocation(program, "eye"), this.eye);
    gl.uniform4fv(gl.getUniformLocation(program, "turn"), turn);
    gl.uniform1f(gl.getUniformLocation(program, "aspect"), canvas.width / canvas.height);
    for (const mesh of this.meshes) {
      mesh.forEach((bytes, slot) => {
        const target = slot < 2 ? gl.ARRAY_BUFFER : gl.ELEMENT_ARRAY_BUFFER;
        gl.bindBuffer(target, this.buffers[slot]);
        gl.bufferData(target, bytes, gl.STREAM_DRAW);
        if (slot === 2) return;
        gl.enableVertexAttribArray(slot);
        gl.vertexAttribPointer(slot, 3 - slot, gl.FLOAT, false, 0, 0);
      });
      gl.drawElements(gl.TRIANGLES, mesh[2].length / 4, gl.UNSIGNED_INT, 0);
    }
  }
}
