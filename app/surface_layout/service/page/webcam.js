// One use of the webcam, from asking for it to letting it go.

import { $, PageError } from "./dom.js";

export class Webcam {
  constructor(onLoss) {
    this.started = this.start(onLoss);
  }

  async start(onLoss) {
    try {
      if (!navigator.mediaDevices) throw new Error("browsers allow it only over HTTPS or on localhost");
      this.media = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      if (this.isStopped) return this.stop(); // it was switched off while the browser was asking
      this.media.getVideoTracks()[0].onended = () => onLoss(new PageError("The webcam has been disconnected."));
      $("video").srcObject = this.media;
      await $("video").play();
    } catch (error) {
      if (!this.isStopped) onLoss(new PageError(`The webcam cannot be used: ${error.message}.`));
    }
  }

  stop() {
    this.isStopped = true;
    for (const track of this.media?.getTracks() ?? []) track.stop();
  }

  async frame() {
    await this.started;
    if (this.isStopped || this.media.getVideoTracks()[0].muted) throw new PageError("The webcam sends no pictures.", { passes: true });
    const { videoWidth, videoHeight } = $("video");
    const canvas = new OffscreenCanvas(640, Math.round((640 * videoHeight) / videoWidth) || 480);
    canvas.getContext("2d").drawImage($("video"), 0, 0, canvas.width, canvas.height);
    return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 })], "webcam.jpg");
  }
}
